/* The files in page/, as converter/build.mk embeds them. */
#pragma once

extern const unsigned char page_body[], page_style[], page_script[];
