#include "tools/serve/assets.h"

#include "schemas/embedded.h"

#define SCRIPT "text/javascript; charset=utf-8"

static const struct {
    const char *path;
    const char *content_type;
    const char *text;
} assets[] = {
    {"/", "text/html; charset=utf-8", embedded_index_html},
    {"/feed.css", "text/css; charset=utf-8", embedded_feed_css},
    {"/icon.svg", "image/svg+xml", embedded_icon_svg},
    {"/feed.js", SCRIPT, embedded_feed_js},
    {"/api.js", SCRIPT, embedded_api_js},
    {"/rows.js", SCRIPT, embedded_rows_js},
    {"/chart.js", SCRIPT, embedded_chart_js},
    {"/panel.js", SCRIPT, embedded_panel_js},
    {"/show.js", SCRIPT, embedded_show_js},
    {"/openapi.json", "application/json", embedded_openapi_json},
    {"/document.schema.json", "application/json", embedded_document_schema_json},
};

bool assets_find(const char *path, Reply *reply) {
    for (size_t i = 0; i < G_N_ELEMENTS(assets); i++)
        if (g_str_equal(path, assets[i].path)) {
            *reply = (Reply){.status = 200,
                             .content_type = assets[i].content_type,
                             .body = g_string_new(assets[i].text)};
            return true;
        }
    return false;
}
