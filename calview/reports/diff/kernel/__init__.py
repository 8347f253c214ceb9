"""One kernel's code against another's, as a code review shows it."""
