"""Labels, the votes and decisions derived from them, blinding, and the screening pages."""
