"""Section 10: the policy gradient as weighted maximum likelihood."""
