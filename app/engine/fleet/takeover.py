"""How `serve` puts off fleet work that fails on this host while Redis cannot be used.

This host may lack a secret, a program or a network that the fleet has. So a failure here proves nothing about the
source or the route, and is not recorded.
"""

FIRST_WAIT_SECONDS = 5.0
_LONGEST_WAIT_SECONDS = 900.0
PUT_OFF = "%s: %s. That is not recorded, since the fleet may succeed; it is tried again here, and when Redis is back"


def next_wait(last: float) -> float:
    return min(4 * last or FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS)
