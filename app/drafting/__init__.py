"""`watchline kfm`: the incubator of drafts, and the steps that a person takes there."""
