"""The manual as a site: ``sphinx-build -W docs build/site``."""

import quantilepath
from quantilepath._display.report import Reported

project = "quantilepath"
release = quantilepath.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
templates_path = ["_templates"]
exclude_patterns = ["_templates"]

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
smartquotes_action = "D"  # dashes only, since most quotation marks here enclose code

autodoc_typehints = "none"
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_param = False  # parameters that share a description stay together
napoleon_use_rtype = False
# Some file systems would not tell the page of ``Fit`` from that of ``fit``.
autosummary_filename_map = {
    f"quantilepath.{name}": f"quantilepath.{name}-class"
    for name in ("Fit", "Inference", "Scan", "least_squares.Fit", "logistic.Fit")
}

html_theme = "furo"
html_title = f"quantilepath {release}"
html_show_copyright = False


def hide_constructors_of_results(app, what, name, obj, options, signature, returns):
    """Users get results from calls, so the arguments that build them are private."""
    if what == "class" and issubclass(obj, Reported):
        return "", None
    return None


def setup(app):
    app.connect("autodoc-process-signature", hide_constructors_of_results)
