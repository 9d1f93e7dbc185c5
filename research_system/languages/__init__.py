"""Text in scripts other than Latin: its letters, its words and a little of its grammar."""
