"""From a folder to batches: `layouts` lists labelled files, `builder` prepares them once, `pipeline` feeds them."""
