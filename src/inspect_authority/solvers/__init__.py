"""Ask each variant of a question, and keep the results in the sample's store."""
