"""What a chain would cost before any of its keys exists. Nothing here reads or changes a CA."""
