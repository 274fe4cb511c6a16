"""The command line. It needs no running host and opens no listener."""
