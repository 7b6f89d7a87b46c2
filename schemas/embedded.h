// Files of this folder and of the feed's page, as they were when the program was built.
#pragma once

extern const char embedded_mapping_json[], embedded_analysis_json[], embedded_openapi_json[],
    embedded_document_schema_json[];

extern const char embedded_index_html[], embedded_feed_css[], embedded_icon_svg[],
    embedded_feed_js[], embedded_api_js[], embedded_rows_js[], embedded_chart_js[],
    embedded_panel_js[], embedded_show_js[];
