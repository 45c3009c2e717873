"""Applies the contract's guards. A guard holds or refuses, and says so. It never drops."""
