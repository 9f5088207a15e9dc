"""The experiments of Chakrabartty and Cauwenberghs (JMLR 8, 2007). See docs/paper.md."""
