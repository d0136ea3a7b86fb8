"""The inbox: which items each person has read, starred or snoozed, and what the team has done with them."""
