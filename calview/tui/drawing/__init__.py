"""Lines of styled text, and the widgets that draw only those in view."""
