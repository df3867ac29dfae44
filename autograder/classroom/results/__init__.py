"""Works out the grades, and writes them as pages and exports."""
