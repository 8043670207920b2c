"""Panels, style and fonts: what every figure is drawn with."""
