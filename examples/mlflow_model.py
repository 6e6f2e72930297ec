"""A model file as an MLflow model. MLflow saves this source, so nothing is pickled."""

import mlflow
import pandas as pd

import model_core


class PerceptronModel(mlflow.pyfunc.PythonModel):
    def load_context(self, context):
        self.model = model_core.load(context.artifacts["model"])

    def predict(self, context, model_input, params=None):
        names = [f"probability_{label}" for label in self.model.classes]
        table = pd.DataFrame(self.model.predict_proba(model_input), columns=names)
        table.insert(0, "prediction", self.model.predict(model_input))
        return table


mlflow.models.set_model(PerceptronModel())
