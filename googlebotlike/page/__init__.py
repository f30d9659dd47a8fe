"""What a document says: pure functions of its bytes."""
