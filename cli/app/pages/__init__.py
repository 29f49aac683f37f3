"""What each page of ``evlog ui`` shows. These operations only read, and never wait for a view."""
