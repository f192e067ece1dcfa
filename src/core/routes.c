#include "core/routes.h"

#define ROUTE_NAME(constant, name) name,
const char *const ROUTE_NAMES[ROUTE_COUNT] = {FAST_ROUTES(ROUTE_NAME) PLAIN_ROUTES(ROUTE_NAME)};

static Routes *current;

Routes *swap_routes(Routes *routes) {
  Routes *const before = current;
  current = routes;
  return before;
}

Switch route_switch(Route route) {
  return current->switches[route];
}

bool route_allowed(Route route) {
  return route_switch(route) != SWITCH_OFF;
}

bool route_chosen(Route route, bool pays) {
  return route_switch(route) == SWITCH_UNSET ? pays : route_switch(route) == SWITCH_ON;
}

void route_note(Route route) {
#pragma omp atomic write
  current->taken[route] = 1;
}

bool route_was_taken(Route route) {
  return current->taken[route] != 0;
}
