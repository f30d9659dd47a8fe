"""Which URL is fetched next, by which worker, and whether its items were delivered."""
