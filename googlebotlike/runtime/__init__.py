"""What any running crawl needs: background tasks, statistics and parser processes."""
