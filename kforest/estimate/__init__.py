"""The default call: its plan, its cost model, and a module for each measurement."""
