"""All that is needed to open what an earlier Orrery stored. Importing this loads no numerical library."""
