"""The methods that EGAN is compared with, and the dual-regression net."""
