"""Whether and when a request may be sent: robots.txt, host rates and the throttle."""
