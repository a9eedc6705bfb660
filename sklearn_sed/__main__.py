from .cli import app

app(prog_name="sklearn-sed")
