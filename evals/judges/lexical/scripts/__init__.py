"""The rules for scripts other than Latin, where no capital shows a name."""
