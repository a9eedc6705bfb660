"""A rule for import-linter; pyproject.toml has the others."""

from importlinter import Contract, ContractCheck, output


class ExportsOnly(Contract):
    """A private module, such as ``io._grid``, is for the package that holds it."""

    def check(self, graph, verbose):
        trespasses = [
            (importer, module)
            for module in sorted(graph.modules)
            for package, _, name in [module.rpartition(".")]
            if package and name.startswith("_")
            for importer in sorted(graph.find_modules_that_directly_import(module))
            if not f"{importer}.".startswith(f"{package}.")
        ]
        return ContractCheck(kept=not trespasses, metadata={"trespasses": trespasses})

    def render_broken_contract(self, check):
        for importer, module in check.metadata["trespasses"]:
            output.print_error(f"{importer} imports {module}")
