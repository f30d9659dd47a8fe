"""What a crawl did and what it found, as facts and as one HTML file."""
