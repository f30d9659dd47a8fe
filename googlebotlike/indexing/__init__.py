"""What an answer means for its page: state, change, duplicates, discovery and blocks."""
