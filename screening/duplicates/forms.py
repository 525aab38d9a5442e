"""The form that names two citations."""

from django import forms


class PairForm(forms.Form):
    first_id = forms.IntegerField()
    second_id = forms.IntegerField()
