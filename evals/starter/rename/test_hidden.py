import invoice
import report
import tax

assert not hasattr(tax, "calc") and not hasattr(report, "calc")
assert (tax.tax_on(100), tax.calc_gross(100)) == (19, 119)
assert (invoice.tax_line(100), report.tax_owed([100, 200])) == ("Tax: 19", 57)
