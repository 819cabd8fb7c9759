#include "who/gpu/fdinfo.h"

#include "base/parse.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool fdinfo_parse(struct drm_client *client, char *text)
{
	uint64_t cycles = 0;
	bool has_id = false;

	*client = (struct drm_client){ 0 };
	for (char *value; (value = strsep(&text, "\n"));) {
		const char *key = strsep(&value, ":");

		if (!value)
			continue;
		if (strcmp(key, "drm-pdev") == 0) {
			snprintf(client->bus, sizeof(client->bus), "%s", parse_trim(value));
		} else if (strcmp(key, "drm-client-id") == 0) {
			has_id = parse_u64(value, &client->id);
		} else if (parse_prefix(key, "drm-cycles-")) {
			cycles += strtoull(value, NULL, 10);
		} else if (parse_prefix(key, "drm-engine-") &&
			   !parse_prefix(key, "drm-engine-capacity-")) {
			client->use += strtoull(value, NULL, 10);
			client->use_is_time = true;
		}
	}
	if (!client->use_is_time)
		client->use = cycles;
	return has_id && client->bus[0];
}
