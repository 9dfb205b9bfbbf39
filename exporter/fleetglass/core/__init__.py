"""What every feature builds on. It imports none of them."""
