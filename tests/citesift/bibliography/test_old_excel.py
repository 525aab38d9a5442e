from io import BytesIO

import xlwt

from citesift.bibliography.readers import read_file


def test_an_xls_file_reads_like_any_table():
    workbook, file = xlwt.Workbook(), BytesIO()
    sheet = workbook.add_sheet("savedrecs")
    rows = [["My search"], [], ["Article Title", "Publication Year"], ["Падения дома", 2021.0]]
    for row_index, row in enumerate(rows):
        for column_index, cell in enumerate(row):
            sheet.write(row_index, column_index, cell)
    workbook.save(file)
    file.seek(0)
    (record,) = read_file(file, "savedrecs.xls").records
    assert record.title == "Падения дома"
    assert record.year == 2021
