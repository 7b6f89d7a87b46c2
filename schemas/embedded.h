// Files of this folder, as they were when the program was built.
#pragma once

extern const char embedded_mapping_json[];
extern const char embedded_analysis_json[];
