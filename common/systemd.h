// sd_notify, which is one datagram and not worth a library.
#pragma once

// Does nothing unless systemd has asked for it.
void systemd_notify(const char *state);
