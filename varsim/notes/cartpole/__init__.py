"""The second note, 5.4: a learned value baseline on CartPole."""
