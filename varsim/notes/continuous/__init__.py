"""Beyond the notes: Gaussian policies, and the reparameterisation trick."""
