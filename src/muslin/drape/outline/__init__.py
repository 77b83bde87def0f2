"""From a picture to the hem in millimetres, with the camera taken out."""
