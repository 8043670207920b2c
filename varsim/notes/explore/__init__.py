"""The page with sliders, made of the topics' demos."""
