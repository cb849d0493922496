"""Find out what tables hold: their headers, their columns' roles and their cells' values."""
