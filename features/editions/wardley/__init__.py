"""A Wardley map in the OWM text format: reading it, editing it, drawing it, and the analysis that goes with it."""
