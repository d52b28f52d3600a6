"""What is claimed, as frozen values: domains, networks, statements, and the certificate's file."""
