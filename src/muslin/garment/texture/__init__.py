"""Step three: sample the photo, inpaint what was hidden, and even out the shading."""
