"""What files and data frames share: the choice of columns, and the way from ids to nodes."""
