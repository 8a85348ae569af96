"""Tables and figures from results. One table model is rendered as Markdown and as LaTeX."""
