"""How the site spider's requests travel: HTTP/1.1, and HTTP/2 where it works."""
