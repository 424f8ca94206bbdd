"""`predict` on tables as people save them."""

import functools
import gzip
import io
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tqdm

import bigdl_lite as bl
from bigdl_lite import nn
from bigdl_lite._cli import _inputs, main

CLEAN = "1.5,-2,1234.5\n0.25,3,4\n"
SAMPLES = [[1.5, -2, 1234.5], [0.25, 3, 4]]


@pytest.fixture
def predict(tmp_path, monkeypatch, capsys):
    """Gives the model's output for a file's contents, or the error, which must leave the earlier output."""
    monkeypatch.chdir(tmp_path)

    def predict(contents, options="", name="x.csv", model=None, output="y.npy"):
        if isinstance(model, bl.Predictor):
            model.save("model")
        else:
            (model or nn.Identity()).saveModel("model", over_write=True)
        Path(name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        Path(output).write_text("earlier")
        code = main(["predict", "model", name, *options.split(), "-o", output])
        predict.printed, error = capsys.readouterr()
        if code:
            assert (code, error.count("\n"), Path(output).read_text()) == (1, 1, "earlier")
            assert not list(tmp_path.glob(".*"))
            return error
        return Path(output).read_text() if output[-2:].lower() == "sv" else np.load(output).tolist()

    return predict


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def summing(width):
    layer = nn.Linear(width, 1)
    layer.set_weights([np.ones((1, width)), np.zeros(1)])
    return layer


SAVED = {
    "clean": CLEAN,
    "header": "a,b,c\n" + CLEAN,
    "numbered names": "Feature 1,PM2.5,3rd\n" + CLEAN,
    "names like a signature": "PAR1,PAR2,PAR3\n" + CLEAN,
    "title": "Sales; all, of 2024, by week, day, hour\n\n" + CLEAN,
    "title and header": "2024 sales,,\n,,\na,b,c\n" + CLEAN,
    "details": "Exported,2024-01-02\nRows:,2\n\na,b,c\n" + CLEAN,
    "title as wide as the table": "Sales, by week, in Europe\n\na,b,c\n" + CLEAN,
    "R's write.table": '"a"\t"b"\t"c"\n"1"\t1.5\t-2\t1234.5\n"2"\t0.25\t3\t4\n',
    "comment": "# a b c\n" + CLEAN,
    "header of two lines": '"a\n(kg)",b,c\n' + CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "legacy encoding": ("Größe,µ,°C\n" + CLEAN).encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "empty rows": "\n" + CLEAN.replace("\n", '\n\n  \n""\n') + ",,\n\n,,\n",
    "empty rows below a title": "Sales,,\n,,\n" + CLEAN,
    "blank line below a header": "a,b,c\n\n" + CLEAN,
    "trailing separators": "a,b,c,\n" + CLEAN.replace("\n", ",\n"),
    "spaces and quotes": ' "1.5", "-2", 1234.5 \n"0.25","3","4"\n',
    "other spellings": "+15e-1,\N{MINUS SIGN}2,1.2345E+3\n.25,3.,4.0\n",
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": "a, kg;b;c\n1,5;-2;1234,5\n0,25;3;4\n",
    "decimal commas and tabs": "1,5\t-2\t1234,5\n0,25\t3\t4\n",
    "decimal commas in quotes": '"1,5",-2,"1234,5"\n"0,25",3,4\n',
    "sep line": "sep=:\n" + CLEAN.replace(",", ":"),
    "pandas' index": ",a,b,c\n7,1.5,-2,1234.5\n3,0.25,3,4\n",
    "pandas' index and numbers": ",0,1,2\n0,1.5,-2,1234.5\n1,0.25,3,4\n",
    "R's row names": '"","a","b","c"\n"one",1.5,-2,1234.5\n"two",0.25,3,4\n',
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_result(predict, form):
    assert predict(SAVED[form]) == SAMPLES


BAD = {
    "1,x,3\n4,5,6": "row 1, column 2 holds 'x', which is not a number. If the row is a heading, give --skip",
    "x,2,3\n4,5,6": "row 1, column 1 holds 'x'",
    ",2,3\n4,5,6": "row 1, column 1 is empty",
    "1,2,\n4,5,6": "row 1, column 3 is empty",
    "NA,n/a,#DIV/0!\n4,5,6": "row 1, column 1 holds 'NA'",
    "1,,3\nx,y,z\n4,5,6": "row 1, column 2 is empty",
    "a,b,c\nx,2,3\n4,5,6": "row 2, column 1 holds 'x', which is not a number\n",
    "a,b,c\nND,ND,ND\n4,5,6": "row 2, column 1 holds 'ND', which is not a number. If the row is a heading",
    "a,b,c\n5.1 cm,3 cm,2cm\n4,5,6": "row 2, column 1 holds '5.1 cm'",
    "5.1 cm,3 cm,2cm\n4,5,6": "row 1, column 1 holds '5.1 cm'",
    "Title\nNA,1,2\nerror,error,error\n4,5,6": "row 2, column 1 holds 'NA'",
    "a,b,c\n1,2,\n4,5,": "row 2, column 3 is empty",
    ",a,b\n0,1,2\n1,3,x": "row 3, column 3 holds 'x'",
    'Title\r\n\r\n"a\r\nb",c\r\n1,2\r\n\r\n3, \r\n': "row 7, column 2 is empty",
    "1,2,3\n4,5\n6,7,8": "row 2, column 3 is missing",
    "1,2\n3,4,5\n6,7,8": "row 1, column 3 is missing",
    "1,2,3\n4,5,6,7\n8,9,0": "row 2, column 4 is one too many",
    "1,2,3\nTotal": "row 2, column 1 holds 'Total'",
    "1,2,nan": "column 3 holds 'nan', which is not a number",
    "1,2,-inf": "column 3 holds '-inf', which is not a finite float32",
    "1,2,1e39": "column 3 holds '1e39', which is not a finite float32",
    "1,2,1_000": "column 3 holds '1_000', which is not a plain number",
    '1,2,"1,234.5"': "remove thousands separators",
    '1,2,"1,234"': "where the decimal mark is '.' (remove thousands separators, or give --decimal ,)",
    "1\t1,234": "column 2 holds '1,234'",
    "1;1.234": "column 2 holds '1.234'",
    "1,5;1.234,5": "column 2 holds '1.234,5'",
    "0,5;2,5;0.5": "column 3 holds '0.5'",
    "1.5 2 3": "part the cells with commas",
    '1,2,3\n4,"5,6\n7,8,9': "row 2 has a stray quote",
    "0,1,2\n4,5,6": "give --skip-rows 1 if it is, or --skip-rows 0 if it is a sample",
    "2023,2024\n0.5,1.0\n2.5,3.0": "row 1 may be a header of numbers",
    "Title\n\n0\n1.5": "row 3 may be a header of numbers",
    "1,5\n2,25": "one column with decimal commas, or two of whole numbers",
    "about 3\n4": "row 1, column 1 holds 'about 3'",
    "x\noops\n4": "row 2, column 1 holds 'oops', which is not a number. If the row is a heading",
    'x\n""\n4': "row 2, column 1 is empty",
    "a,b,c\n1,1,1\n,,\n3,3,3": "row 3 is empty, so a sample is missing",
    "a;b\n1;1\n\n ; \n;\n\n3;3": "row 4 is empty, so a sample is missing",
    "a\tb\n1\t1\n\t\n3\t3": "row 3 is empty, so a sample is missing",
    'a,b\n1,1\n"",""\n3,3': "row 3 is empty, so a sample is missing",
    "a,b,c\n,,\n3,3,3": "row 2 is empty, so a sample is missing: fill it in or remove it, or give --skip",
    ",,\n3,3,3": "row 1 is empty, so a sample is missing",
    "x\n1.5\n\n2": "row 3 is empty, so a sample is missing",
    "1.5\n \n2": "row 2 is empty, so a sample is missing",
    'x\n1.5\n""\n2': "row 3, column 1 is empty",
    "1,2,3\n40,7,9": "row 1 may be a header of numbers",
    "2021,2022,2023\n40,7,9\n3,1,8": "row 1 may be a header of numbers",
    "2020; 2010; 1990\n40;7;9": "row 1 may be a header of numbers",
    "400,410,420,430,440\n4,7,9,1,1": "row 1 may be a header of numbers",
    "a,b\n": "holds no samples",
    "": "holds no samples",
}


@pytest.mark.parametrize("contents", BAD)
def test_a_bad_table_is_refused_with_its_place(predict, contents):
    assert BAD[contents] in predict(contents)


def test_a_fault_far_below_the_top_is_found(predict):
    assert "row 301, column 2 holds '2.5'" in predict(f"1,{'5' * 300};2\n" * 300 + "1;2.5\n")


@pytest.mark.parametrize(
    ("contents", "options", "expected"),
    [
        ("0,1,2\n4,5,6", "--skip-rows 1", [[4, 5, 6]]),
        ("0,1,2\n4,5,6", "--skip-rows 0", [[0, 1, 2], [4, 5, 6]]),
        ("a,b,c\n0,1,2", "", [[0, 1, 2]]),
        ("1\t1,125", "--decimal ,", [[1, 1.125]]),
        ("1;1.125", "--decimal .", [[1, 1.125]]),
        ("1;1,125", "", [[1, 1.125]]),
        ("1,5\n2", "--decimal ,", [[1.5], [2]]),
        ("1,5\n2", "--sample-shape 1", [[1.5], [2]]),
        ("sep=;\nx\n1,5\n2", "", [[1.5], [2]]),
        ("1,5", "--decimal .", [[1, 5]]),
        ("a,b\n1,5", "", [[1, 5]]),
        (",0\n0,5\n1,7", "", [[5], [7]]),
        ("Title\n\nx\n1.5\n2\n \n\n", "", [[1.5], [2]]),
        (",,\n3,3,3", "--skip-rows 1", [[3, 3, 3]]),
        ("1,2,3\n40,7,9", "--skip-rows 1", [[40, 7, 9]]),
        ("1990;2001\n1985;2020", "", [[1990, 2001], [1985, 2020]]),
        ("1,2,3,4", "--sample-shape 2x2", [[[1, 2], [3, 4]]]),
        (npy([[1, 2, 3, 4]]), "--sample-shape 2,2", [[[1, 2], [3, 4]]]),
    ],
)
def test_what_settles_a_doubt(predict, contents, options, expected):
    assert predict(contents, options) == expected


@pytest.mark.parametrize("exported", [False, True])
@pytest.mark.parametrize(("width", "expected"), [(1, [[1.5], [2.25]]), (2, [[6], [27]])])
def test_the_model_tells_a_decimal_comma_from_a_separator(predict, exported, width, expected):
    model = bl.compile(summing(width), np.ones((1, width))) if exported else summing(width)
    assert predict("x\n1,5\n2,25\n", model=model) == expected


def test_two_names_mean_two_columns_whatever_the_model_takes(predict):
    assert "was read as 2 column(s)" in predict("id,value\n1,50\n2,70\n", model=summing(1))


def test_a_value_that_the_model_refuses_is_placed_among_the_samples(predict):
    error = predict("1\n2\n1\n2\n70\n", "--batch-size 2", model=nn.LookupTable(4, 2))
    assert "among samples 5 to 5: " in error and "70" in error and "--sample-shape" not in error


def test_a_single_column_that_may_have_thousands_is_refused(predict):
    assert "remove thousands separators" in predict("1,234\n12\n", model=summing(1))


def test_rows_feed_a_model_of_images(predict):
    model = nn.SpatialMaxPooling(2, 1, 1, 1)
    exported = bl.compile(model, np.ones((1, 1, 2, 2)))
    assert predict("1,2,4,3", model=exported, output="y.csv") == "2,4\n"
    assert predict("1,2,4,3", "--sample-shape 1,2,2", model=model) == [[[[2], [4]]]]
    assert "read as 4 column(s) from row 1 on; --sample-shape" in predict("1,2,4,3", model=model)
    assert "has 3 number(s) for each sample, but the shape (1, 2, 2) takes 4" in predict(
        CLEAN, model=exported
    )


def test_it_says_what_it_left_out(predict):
    predict(SAVED["pandas' index"])
    assert "x.csv: 3 column(s) from row 2 on, without the unnamed first column" in predict.printed


def test_tables_and_arrays_mix(predict):
    np.save("z.npy", np.ones((2, 3)))
    assert predict(CLEAN, "z.npy --batch-size 1", model=nn.CAddTable()) == np.add(SAMPLES, 1).tolist()
    for size in 1, 2, 128:
        error = predict(CLEAN * 2, f"z.npy --batch-size {size}", model=nn.CAddTable())
        assert "z.npy has fewer samples than x.csv" in error
    assert "but have 2 and 5" in predict(npy(np.ones((5, 3))), "z.npy")
    shaped = predict("3,2,1\n4,5,6", "z.npy --sample-shape 3,1 --sample-shape 1,3", model=nn.MM())
    assert np.shape(shaped) == (2, 3, 3)
    assert "once for each input" in predict(CLEAN, "--skip-rows 0 --skip-rows 0")
    assert "at least 0" in predict(CLEAN, "--skip-rows -1")


@pytest.mark.parametrize(("dtype", "output"), [("float32", "y.CSV"), ("float64", "y.tsv")])
def test_text_keeps_every_bit(predict, dtype, output):
    values, limits = np.frombuffer(np.random.default_rng(0).bytes(4000), dtype), np.finfo(dtype)
    edges = [limits.max, limits.min, limits.smallest_subnormal, -0.0, 7.038531e-26]
    values = np.append(values[np.isfinite(values)][:395], np.array(edges, dtype)).reshape(-1, 4)
    model = nn.Identity(dtype=dtype)
    text = predict(npy(values), "--batch-size 7", "x.npy", model, output)
    assert text.count("\t" if output == "y.tsv" else ",") == 300
    assert np.array(predict(text, name="x.TSV", model=model), dtype).tobytes() == values.tobytes()


def zipped():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("sheet.xml", "")
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("x.png", b"\x89PNG\r\n\x1a\n", "x.png is a PNG image"),
        ("x.npy", b"\x89PNG\r\n\x1a\n", "x.npy is a PNG image"),
        ("x.csv", zipped(), "such as an .xlsx workbook"),
        ("x.csv.gz", gzip.compress(b"1"), "gzip-compressed"),
        ("x", b"PAR1\x15\x04", "a Parquet file"),
        ("x.json", b"[[1]]", "a .json file, but the samples must be in a .npy, .csv or .tsv file"),
        ("x.csv", CLEAN.encode("utf-16"), "UTF-16: save it as CSV in UTF-8"),
        ("x.csv", CLEAN.encode("utf-16-be"), "UTF-16"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_format_is_named(predict, name, contents, message):
    assert message in predict(contents, name=name)


def test_an_array_may_have_any_name_but_another_formats(predict):
    assert predict(npy(SAMPLES), name="x.dat", output="y.bin") == SAMPLES
    assert "in the .npy format" in predict.printed
    assert "can't write a .xlsx file" in predict(CLEAN, output="y.XLSX")


def test_progress_counts_a_tables_bytes(predict, monkeypatch):
    at_once = functools.partial(tqdm.tqdm, delay=0, file=(shown := io.StringIO()))
    monkeypatch.setattr(tqdm, "tqdm", lambda delay, **options: at_once(**options))
    predict(CLEAN * 10)
    assert "230/230" in shown.getvalue()


def test_memory_does_not_grow_with_a_table(predict):
    """In few batches, since each `np.savetxt` leaves some garbage until Python next collects it."""

    def peak(rows):
        Path("x.csv").write_text(f"{'1.25':<500},2\n" * rows)
        tracemalloc.start()
        assert main(["predict", "model", "x.csv", "-o", "y.csv", "--batch-size", "1000"]) == 0
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    predict(CLEAN)
    assert peak(11_000) < peak(2000) + 100_000


def test_an_array_is_read_whole_through_many_maps(predict, monkeypatch):
    monkeypatch.setattr(_inputs, "_MAPPED_BYTES", 100)
    values = np.arange(300).reshape(100, 3)
    assert predict(npy(np.asfortranarray(values)), "--batch-size 3") == values.tolist()
