// Preloaded, this answers for one IPv4 literal with another address, as the resolver of an iPhone behind NAT64 does.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <netdb.h>
#include <string.h>

int getaddrinfo(const char *host, const char *service, const struct addrinfo *hints, struct addrinfo **found) {
    __typeof__(getaddrinfo) *real = dlsym(RTLD_NEXT, "getaddrinfo");
    if (host && strcmp(host, "127.0.0.64") == 0) return real("127.0.0.1", service, NULL, found);
    return real(host, service, hints, found);
}
